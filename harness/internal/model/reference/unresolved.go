package reference

import "iter"

// Unresolved gives each name of an object, a key or a port that leads to nothing, with the object that has it.
func (x *Index) Unresolved() iter.Seq2[*Node, Reference] {
	return func(yield func(*Node, Reference) bool) {
		for i := range x.graph.Nodes {
			node := &x.graph.Nodes[i]
			for _, r := range node.Names {
				if r.Selector == nil && x.problem(node, r) != "" && !yield(node, r) {
					return
				}
			}
		}
	}
}
