"""The components that ship with recbench. They use the same hooks and API as anyone's."""
