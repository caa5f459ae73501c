"""All the rules for which column is the user, the item, the rating and so on."""
