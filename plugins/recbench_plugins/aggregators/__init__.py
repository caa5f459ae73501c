"""Rules that turn members' scores into a group's list. Most are as Masthoff describes them."""
