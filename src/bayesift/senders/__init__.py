"""Who is writing: correspondents, replies, the allow and block lists, and signs of forgery."""
