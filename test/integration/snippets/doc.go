// Package snippets runs the Go snippets of the manual that are not part of a program in examples/. The test in
// test/integration/docs checks that each snippet appears, line for line, in one of the two places.
package snippets
