"""Laws pushed forward in time. True distances and proved ones both read this work, which is done once."""
