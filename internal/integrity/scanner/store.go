package scanner

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/slipway-sh/slipway/internal/integrity/aide"
	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
)

const (
	historyFile = "baselines"
	markerFile  = "unaccepted"
	draftPrefix = "draft-"
)

// A store is a folder on the host. Each snapshot has a folder there, named after its digest, and is never edited.
// The file "baselines" lists the digests of those that are or were the baseline, the newest first.
// The file "unaccepted" is there while the baseline covers a failure up. Later versions must read this form.
type store string

func (s store) path(digest v1alpha1.Digest) string {
	return filepath.Join(string(s), strings.Replace(filepath.Base(string(digest)), ":", "-", 1))
}

// add has fill make a snapshot, and keeps it.
func (s store) add(fill func(dir string) (aide.Report, error)) (v1alpha1.Digest, aide.Report, error) {
	draft, err := os.MkdirTemp(string(s), draftPrefix)
	if err != nil {
		return "", aide.Report{}, err
	}
	defer os.RemoveAll(draft)
	report, err := fill(draft)
	if err != nil {
		return "", report, err
	}
	digest, err := digestOf(draft)
	if err != nil {
		return "", report, err
	}
	if intact, _ := s.intact(digest); !intact {
		// A power cut that took it back after the status had named it would look like a swap.
		if err = flush(draft, aide.RulesFile, aide.DatabaseFile, ""); err == nil {
			err = cmp.Or(os.RemoveAll(s.path(digest)), os.Rename(draft, s.path(digest)), flush(string(s), ""))
		}
	}
	return digest, report, err
}

func flush(dir string, names ...string) error {
	for _, name := range names {
		file, err := os.Open(filepath.Join(dir, name))
		if err == nil {
			err = errors.Join(file.Sync(), file.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// digestOf is the SHA-256 of what "sha256sum aide.db.gz rules" prints.
func digestOf(dir string) (v1alpha1.Digest, error) {
	var listing []byte
	for _, name := range []string{aide.DatabaseFile, aide.RulesFile} {
		// Opening a pipe would block for ever.
		if info, err := os.Lstat(filepath.Join(dir, name)); err != nil || !info.Mode().IsRegular() {
			return "", fs.ErrNotExist
		}
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return "", err
		}
		sum := sha256.New()
		_, err = io.Copy(sum, file)
		if err = errors.Join(err, file.Close()); err != nil {
			return "", err
		}
		listing = fmt.Appendf(listing, "%x  %s\n", sum.Sum(nil), name)
	}
	return v1alpha1.Digest(fmt.Sprintf("sha256:%x", sha256.Sum256(listing))), nil
}

// intact reports whether the snapshot is there, and is what its name says.
func (s store) intact(digest v1alpha1.Digest) (bool, error) {
	found, err := digestOf(s.path(digest))
	return err == nil && found == digest, lo.Ternary(errors.Is(err, fs.ErrNotExist), nil, err)
}

// rules is for a snapshot that is intact.
func (s store) rules(digest v1alpha1.Digest) string {
	stored, _ := os.ReadFile(filepath.Join(s.path(digest), aide.RulesFile))
	return string(stored)
}

// history leaves out what is no digest.
func (s store) history() []v1alpha1.Digest {
	content, _ := os.ReadFile(filepath.Join(string(s), historyFile))
	return lo.FilterMap(strings.Fields(string(content)), func(line string, _ int) (v1alpha1.Digest, bool) {
		sum, named := strings.CutPrefix(line, "sha256:")
		return v1alpha1.Digest(line), named && len(sum) == 2*sha256.Size && strings.Trim(sum, "0123456789abcdef") == ""
	})
}

func (s store) unaccepted() bool {
	_, err := os.Lstat(filepath.Join(string(s), markerFile))
	return err == nil
}

// mark lets a failure outlive its record.
func (s store) mark(unaccepted bool) error {
	switch marker := filepath.Join(string(s), markerFile); {
	case unaccepted == s.unaccepted():
		return nil
	case unaccepted:
		return os.WriteFile(marker, nil, 0o600)
	default:
		return os.Remove(marker)
	}
}

// settle comes after the status is stored, and drops the snapshots that neither it nor the history names.
func (s store) settle(status v1alpha1.NodeIntegrityStatus, old int) error {
	if status.Baseline == "" {
		return nil
	}
	kept := lo.Slice(lo.Uniq(append([]v1alpha1.Digest{status.Baseline}, s.history()...)), 0, 1+old)
	if !slices.Equal(kept, s.history()) {
		draft, lines := draftPrefix+historyFile, lo.Map(kept, func(d v1alpha1.Digest, _ int) string { return string(d) + "\n" })
		if err := cmp.Or(os.WriteFile(filepath.Join(string(s), draft), []byte(strings.Join(lines, "")), 0o600), flush(string(s), draft)); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(string(s), draft), filepath.Join(string(s), historyFile)); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(string(s))
	for _, entry := range entries {
		path, ours := filepath.Join(string(s), entry.Name()), strings.HasPrefix(entry.Name(), "sha256-") || strings.HasPrefix(entry.Name(), draftPrefix)
		if ours && !slices.ContainsFunc(append(kept, status.Snapshot), func(d v1alpha1.Digest) bool { return s.path(d) == path }) {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}
