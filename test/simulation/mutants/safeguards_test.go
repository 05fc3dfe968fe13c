package main

import (
	"go/parser"
	"go/token"
	"testing"
)

// The mutants take too long for every change, but this keeps them from rotting.
func TestEverySafeguardCanStillBeTakenOut(t *testing.T) {
	for _, s := range safeguards() {
		mutated, err := s.remove("../../..")
		if err == nil {
			_, err = parser.ParseFile(token.NewFileSet(), s.file, mutated, parser.SkipObjectResolution)
		}
		if err != nil {
			t.Errorf("%s: %v", s.name, err)
		}
	}
}
