package main

import (
	"go/parser"
	"go/token"
	"testing"

	"github.com/samber/lo"
)

// The mutants take too long for every change, but this keeps them from rotting.
func TestEverySafeguardCanStillBeTakenOut(t *testing.T) {
	for _, s := range lo.Flatten(lo.Values(safeguards())) {
		mutated, err := s.remove("../../..")
		if err == nil {
			_, err = parser.ParseFile(token.NewFileSet(), s.file, mutated, parser.SkipObjectResolution)
		}
		if err != nil {
			t.Errorf("%s: %v", s.name, err)
		}
	}
}
