// Package property runs pkg/lifecycle through random schedules of crashes, stale
// reads, conflicts, lost replies, provider errors and deletions, and checks its
// guarantees after every write and provider call. Each schedule also picks how the
// steps are composed: as built in, with an importer's steps among them, or built apart.
//
// A second test, in the files named together, runs all features on the same nodes, with crashes, a frozen leader, stale caches
// and skewed clocks.
//
// The cluster is in memory and the clock is fake, so a seed gives the same
// schedule every time. "make soak" runs 10,000, and "make mutants" shows that they
// catch the removal of each safeguard.
package property
