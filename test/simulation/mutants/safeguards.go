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

// safeguards returns the safeguards by the name of the property test that must catch their removal.
func safeguards() map[string][]safeguard {
	return map[string][]safeguard{
		"TestSimulatedSchedulesBreakNoGuarantee":              ofTheLifecycle(),
		"TestSimulatedFeaturesOnTheSameNodesBreakNoGuarantee": betweenFeatures(),
	}
}

func betweenFeatures() []safeguard {
	const changes = "pkg/maintenance/changes.go"
	return []safeguard{
		{"a deadline's wait for maintenance", "pkg/lifecycle/stuck.go", "timeout); waits || err != nil {", "timeout); waits && err != nil {"},
		{"the wait of Karpenter's controllers for maintenance", "pkg/karpenter/held.go", "case held:", "case held && false:"},
		{"the request's copy of the Node's record", changes, "if copied.UID != request.UID {", "if true {"},
		{"dropping that copy once the Node is given back", changes, "if copied.isAppliedTo(node) {", "if true {"},
		{"giving back a Node that has no request", "pkg/maintenance/stray.go", "node, record.undo)", "node, func(*corev1.Node) {})"},
		{"the end of a leader's trust in its lease", "internal/kube/fence/fence.go", "return ErrNotLeading", "return nil"},
		{"timing another holder's lease ourselves", "internal/maintenance/lease/lease.go", "l.Memory.seen.Since(l.Key(node), last, now)", "time.UnixMicro(last.at)"},
	}
}

func ofTheLifecycle() []safeguard {
	const (
		launch       = "pkg/lifecycle/launch.go"
		finalization = "pkg/lifecycle/finalization.go"
		edits        = "pkg/lifecycle/edits.go"
		instance     = "internal/nodeclaim/instance/"
		search       = instance + "search.go"
		terminate    = instance + "terminate.go"
		patch        = "internal/kube/guarded/patch.go"
		lock         = "edited, client.MergeFromWithOptions(read, client.MergeFromWithOptimisticLock{}))"
		saveIntent   = "if err := run.saveMetadata(ctx); err != nil {"
	)
	return []safeguard{
		{"the finalizer", launch, "controllerutil.AddFinalizer(", "controllerutil.ContainsFinalizer("},
		{"the intent", launch, "instance.DeclareIntent(run.claim, ", "instance.DeclareIntent(run.claim.DeepCopy(), "},
		{"storing the intent before Create", launch, saveIntent, "if err := error(nil); err != nil {"},
		{"stopping when the intent is not stored", launch, saveIntent, "if err := run.saveMetadata(ctx); false {"},
		{"keeping the intent when no label takes over", launch, "!instance.HasProviderLabels(run.claim) || ", ""},
		{"the label as evidence of a launch", instance + "intent.go", "&& HasProviderLabels(claim))", "&& false)"},
		{"the settling time", search, ".Add(t.SettlingTime)", ""},
		{"settling from the last Create", search, "lo.Latest(t.attempts.get(claim).Ended, ", "lo.Latest("},
		{"settling from taking the lead", search, "t.leadingSince(), ", ""},
		{"a List begun after settling", search, "!listed.begun.Before(settled)", "!listed.ended.Before(settled)"},
		{"telling a failed List from an empty one", instance + "list.go", "return latest, latest.err", "return latest, nil"},
		{"the search on deletion", terminate, "case last.leftNothing() || !MayHaveLaunched(claim):", "case true:"},
		{"the search after a refusal that follows a lost reply", instance + "attempts.go", " && !r.SkippedLookup", ""},
		{"the same once labels have replaced the intent", launch, "SkippedLookup: l.instances.IdempotentCreate && instance.MayHaveLaunched(", "SkippedLookup: l.instances.IdempotentCreate && instance.HasIntent("},
		{"settling on deletion", terminate, "if found.Absent {", "if true {"},
		{"doubting NotFound for a new instance", terminate, "PollInterval); progress.RetryAfter > 0 {", "PollInterval); false {"},
		{"dating a denial by its request", terminate, ".Sub(asked), PollInterval)", ".Sub(lo.Latest(asked, t.clock.Now())), PollInterval)"},
		{"the guard on metadata and Nodes", patch, "c.Patch(ctx, " + lock, "c.Patch(ctx, edited, client.MergeFrom(read))"},
		{"the guard on the status", patch, "c.Status().Patch(ctx, " + lock, "c.Status().Patch(ctx, edited, client.MergeFrom(read))"},
		{"the guard on deletion", patch, "ResourceVersion: new(read.GetResourceVersion()),", ""},
		{"the ledger of our own writes", "internal/kube/guarded/ledger.go", "if !known {", "if !known || true {"},
		{"the Node's record of its startup taints", "pkg/lifecycle/registration.go", "if isSynced(node, claim) {", "if false {"},
		{"waiting for startup taints", "pkg/lifecycle/initialization.go", "StartupTaintsRemoved(node, claim); !removed {", "StartupTaintsRemoved(node, nil); !removed {"},
		{"asking the provider again on deletion", finalization, "run.requeueAfter(progress.RetryAfter)", ""},
		{"waiting for a Create in another controller", search, "if t.LaunchesElsewhere {", "if false {"},
		{"the same if List shows an earlier instance", terminate, "stored.Attempt > 1", "false"},
		{"a step's hold on later stages", "pkg/lifecycle/wait.go", "return len(r.waits.steps) > 0", "return false"},
		{"a deletion step's hold on the instance", finalization, "run.onHold() || run.stopped() {", "run.stopped() {"},
		{"undoing a step's unsafe edits", edits, "undoUnsafeEdits(r.claim, edited)", "undoUnsafeEdits(r.claim, edited.DeepCopy())"},
	}
}
