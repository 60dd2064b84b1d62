"""The transitions of each kind of spec, on a finite set of states."""
