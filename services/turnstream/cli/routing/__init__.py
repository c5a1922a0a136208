"""Commands on skills, catalogues, intents and their corrections."""
