"""`python -m recbench`, and the script to give to `spark-submit`."""

from recbench.cli import main

if __name__ == "__main__":
    main()
