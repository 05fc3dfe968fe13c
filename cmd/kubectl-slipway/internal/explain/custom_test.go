package explain

import (
	"strings"
	"testing"

	"github.com/awslabs/operatorpkg/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

func waitsFor(annotation string) edit {
	return func(f *Facts) {
		metav1.SetMetaDataAnnotation(&f.Claim.ObjectMeta, v1alpha1.WaitingForAnnotation, annotation)
	}
}

func flagged(conditionType, reason, message string) edit {
	return claimCondition(status.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: reason, Message: message, LastTransitionTime: minute(55)})
}

func TestAStepThatHoldsARejoinedNodeIsShownWithItsDeadline(t *testing.T) {
	report := Judge(given(inService, slipwayLeads, flagged(v1alpha1.ConditionNodeMissing, v1alpha1.ReasonRegistrationPending, ""),
		waitsFor(`[{"step":"rack","holds":"Registered","reason":"RackUnknown","message":"no rack"}]`)))
	shown := report.Blockers[0]
	expect.Equal(t, "kind and owner", []string{shown.Kind, shown.Owner}, []string{"Step", embeddingProgram})
	expect.Equal(t, "deadline", shown.Deadline.At.Unix(), minute(55).Add(given(slipwayLeads).Controller.Limits.Registration).Unix())
}

func TestWhatHoldsNothingBackIsOnlyANote(t *testing.T) {
	for _, tc := range []struct {
		name string
		edit edit
		note string
	}{
		{"a step that waits on a node in service", waitsFor(`[{"step":"audit","reason":"Queued","message":"later"}]`), "Step audit is waiting"},
		{"details that an adopted claim lacks", flagged(v1alpha1.ConditionDetailsMissing, "InstanceAdopted", "it lacks a zone"), "it lacks a zone"},
		{"a wait for a stage that has since passed is not shown", waitsFor(`[{"step":"rack","holds":"Registered","reason":"RackUnknown"}]`), ""},
		{"nor is an annotation that is not JSON", waitsFor("rack"), ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			report := Judge(given(inService, tc.edit))
			expect.Equal(t, "blockers", len(report.Blockers), 0)
			expect.Equal(t, "there is a note", len(report.Notes) > 0, tc.note != "")
			expect.Contains(t, strings.Join(report.Notes, " "), tc.note)
		})
	}
}
