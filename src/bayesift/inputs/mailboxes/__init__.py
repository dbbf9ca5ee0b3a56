"""Messages in files, mboxes, Maildirs and mail programs' folders, and what those say of them."""
