package fleet

import "slices"

// CompetingJobs counts the Pending jobs that could run on the node, with each task of an array.
func (n *Node) CompetingJobs() (jobs int) {
	for i := range n.Cluster.Pending {
		j := &n.Cluster.Pending[i]
		if len(j.Partitions) == 0 || slices.ContainsFunc(j.Partitions, func(p string) bool { return slices.Contains(n.Partitions, p) }) {
			jobs += j.Count()
		}
	}
	return jobs
}
