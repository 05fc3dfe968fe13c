package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A safeguard is a piece of source, and what stands there without it.
type safeguard struct {
	name, file    string
	with, without string
}

// remove returns the file's text without the safeguard.
func (s safeguard) remove(root string) (string, error) {
	source, err := os.ReadFile(filepath.Join(root, s.file))
	if err != nil {
		return "", err
	}
	if n := strings.Count(string(source), s.with); n != 1 {
		return "", fmt.Errorf("%s has %q %d times, want once; update test/simulation/mutants/safeguards.go", s.file, s.with, n)
	}
	return strings.Replace(string(source), s.with, s.without, 1), nil
}

func safeguards() []safeguard {
	const (
		launch    = "pkg/lifecycle/launch.go"
		search    = "pkg/lifecycle/search.go"
		terminate = "pkg/lifecycle/terminate.go"
		patch     = "internal/kube/guarded/patch.go"
		lock      = "edited, client.MergeFromWithOptions(read, client.MergeFromWithOptimisticLock{}))"
	)
	return []safeguard{
		{"the finalizer", launch, "controllerutil.AddFinalizer(", "controllerutil.ContainsFinalizer("},
		{"the intent", launch, "declareIntent(p.claim, l.clock.Now())", ""},
		{"storing the intent before Create", launch, "if err := p.saveMetadata(ctx); err != nil {", "if err := error(nil); err != nil {"},
		{"stopping when the intent is not stored", launch, "if err := p.saveMetadata(ctx); err != nil {", "if err := p.saveMetadata(ctx); false {"},
		{"keeping the intent when no label takes over", launch, "if !labelledByProvider(p.claim) {", "if false {"},
		{"the label as evidence of a launch", "pkg/lifecycle/intent.go", "(hasFinalizer(claim) && labelledByProvider(claim))", "false"},
		{"the settling time", search, ".Add(e.settlingTime)", ""},
		{"settling from the last Create", search, "lo.Latest(e.attempts.get(claim).ended, ", "lo.Latest("},
		{"settling from taking the lead", search, "e.leadingSince(), ", ""},
		{"a List begun after settling", search, "!listed.begun.Before(settled)", "!listed.ended.Before(settled)"},
		{"telling a failed List from an empty one", "pkg/lifecycle/inventory.go", "return latest, latest.err", "return latest, nil"},
		{"the search on deletion", terminate, "case last.leftNothing() || !mayHaveLaunched(claim):", "case true:"},
		{"the search after a refusal that follows a lost reply", "pkg/lifecycle/attempts.go", " && !a.blind", ""},
		{"the same once labels have replaced the intent", launch, "l.idempotent && mayHaveLaunched(p.saved)", "l.idempotent && intentOf(p.saved).Attempt > 0"},
		{"settling on deletion", terminate, "if found.absent {", "if true {"},
		{"doubting NotFound for a new instance", terminate, "providerPoll); end.retry > 0 {", "providerPoll); false {"},
		{"dating a denial by its request", terminate, ".Sub(asked), providerPoll)", ".Sub(lo.Latest(asked, e.clock.Now())), providerPoll)"},
		{"the guard on metadata and Nodes", patch, "c.Patch(ctx, " + lock, "c.Patch(ctx, edited, client.MergeFrom(read))"},
		{"the guard on the status", patch, "c.Status().Patch(ctx, " + lock, "c.Status().Patch(ctx, edited, client.MergeFrom(read))"},
		{"the guard on deletion", patch, "ResourceVersion: new(read.GetResourceVersion()),", ""},
		{"the ledger of our own writes", "internal/kube/guarded/ledger.go", "if !known {", "if !known || true {"},
		{"the Node's record of its adoption", "pkg/lifecycle/registration.go", "if adopted(node, claim) {", "if false {"},
		{"waiting for startup taints", "pkg/lifecycle/initialization.go", "public(blocker.OnNode(node, p.claim, ", "public(blocker.OnNode(node, &v1.NodeClaim{}, "},
		{"asking the provider again on deletion", "pkg/lifecycle/finalization.go", "p.requeueAfter(end.retry)", ""},
	}
}
