// Package storm decides when so many nodes seem to have failed at once that the fault is more likely in whatever reports
// them.
package storm

// Limit returns the most nodes, out of total, that may be deleted for one kind of failure at the same time: a fifth,
// rounded up, but at least two. If more have that failure, none is deleted.
func Limit(total int) int {
	return max(2, (total+4)/5)
}
