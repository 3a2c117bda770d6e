"""What holds for the whole process: its CPUs, threads and instruction set."""
