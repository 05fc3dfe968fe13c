// Package docs tests the manual against the source: the tables of flags and chart values, and the links
// between pages. It needs no API server.
package docs
