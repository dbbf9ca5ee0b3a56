"""What the page and `bayesift explain` say, in English and in both forms of Chinese."""
