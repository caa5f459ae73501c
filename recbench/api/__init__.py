"""What `recbench.<name>` does. Each keyword is the command line's flag of the same name."""
