"""Running a chain, or a coupled pair, in compiled code and with no list of states. Nothing here is a proof."""
