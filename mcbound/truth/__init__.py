"""What is so, computed without the bounds: spectrum, distance, mixing time and observables."""
