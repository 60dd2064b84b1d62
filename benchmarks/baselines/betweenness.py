"""eta for geodesics on the walk on an edge list, from igraph. Usage: FILE"""

import sys

sys.modules["matplotlib"] = None  # Another peer installs it, and igraph would spend time importing it.

import igraph  # noqa: E402

graph = igraph.Graph.Read_Edgelist(sys.argv[1], directed=False)
print(max(graph.edge_betweenness()) * 2 * graph.ecount() / graph.vcount() ** 2)
