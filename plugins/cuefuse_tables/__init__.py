"""Tables, arrays, text and scores."""
