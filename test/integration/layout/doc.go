// Package layout tests the rules about imports that depguard cannot express: the order
// of the folders in internal/, and what a program links through other packages.
package layout
