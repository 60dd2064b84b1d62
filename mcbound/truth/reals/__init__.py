"""The truth about chains on R^m, from grids."""
