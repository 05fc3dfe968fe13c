package podhold

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2/maybe"
)

// PluginName is the name of the plugin's file. NRI asks plugins in the order of their numbers, so this one refuses a pod before
// others have set anything up for it.
const PluginName = "01-slipway-hold"

// stagingName is a directory beside the plugin. A runtime skips directories, but fails to start if it finds an executable file
// that is not a plugin, such as a copy that a power cut has interrupted.
const stagingName = ".slipway-staging"

// IsInstalled reports whether the runtime's directory has a file with the plugin's name.
func IsInstalled(pluginDir string) bool {
	_, err := os.Stat(filepath.Join(pluginDir, PluginName))
	return err == nil
}

// Install copies the program into the runtime's directory, and notes that in the shared one.
func Install(program, pluginDir string, dir Dir) error {
	if err := copyProgram(program, pluginDir); err != nil {
		return err
	}
	return os.WriteFile(dir.installedFile(), nil, 0o600)
}

func (d Dir) installedFile() string { return filepath.Join(string(d), "installed") }

// HasPlugin reports whether the plugin has been installed, for a process that cannot see the runtime's directory.
func (d Dir) HasPlugin() bool {
	_, err := os.Stat(d.installedFile())
	return err == nil
}

// copyProgram replaces the plugin in one step, unless it is unchanged.
func copyProgram(program, pluginDir string) error {
	target, staging := filepath.Join(pluginDir, PluginName), filepath.Join(pluginDir, stagingName)
	content, err := os.ReadFile(program)
	if installed, _ := os.ReadFile(target); err != nil || bytes.Equal(installed, content) {
		return err
	}
	draft := filepath.Join(staging, PluginName)
	if err = os.MkdirAll(staging, 0o700); err == nil {
		err = maybe.WriteFile(draft, content, 0o700)
	}
	if err == nil {
		err = os.Rename(draft, target)
	}
	return errors.Join(err, os.RemoveAll(staging))
}

// Uninstall removes the plugin and the files of the shared directory. A running plugin ends once it sees that.
func Uninstall(pluginDir string, dir Dir) error {
	errs := []error{os.RemoveAll(filepath.Join(pluginDir, PluginName)), os.RemoveAll(filepath.Join(pluginDir, stagingName))}
	files, err := os.ReadDir(string(dir))
	if !errors.Is(err, fs.ErrNotExist) {
		errs = append(errs, err)
	}
	for _, file := range files {
		errs = append(errs, os.RemoveAll(filepath.Join(string(dir), file.Name())))
	}
	return errors.Join(errs...)
}

func (d Dir) socketFile() string { return filepath.Join(string(d), "plugin.sock") }

// ShowRunning makes [Dir.PluginRuns] true until the context or this process ends.
func (d Dir) ShowRunning(ctx context.Context) error {
	if err := errors.Join(os.MkdirAll(string(d), 0o700), os.RemoveAll(d.socketFile())); err != nil {
		return err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: d.socketFile()})
	if err != nil {
		return err
	}
	// After a restart of the runtime, the file may already be the next plugin's.
	listener.SetUnlinkOnClose(false)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			_ = connection.Close()
		}
	}()
	return nil
}

// PluginRuns reports whether a plugin is connected to the runtime. A runtime does not restart one that has ended.
func (d Dir) PluginRuns() bool {
	connection, err := net.DialTimeout("unix", d.socketFile(), time.Second)
	return err == nil && connection.Close() == nil
}
