"""Our own versions of MotrixLab's unpublished tasks, under the real names. Recordings of the real ones check them."""
