"""One module a kind of discrete chain: its spec and a set of states -> a Table."""
