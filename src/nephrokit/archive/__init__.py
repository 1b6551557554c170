"""All that knows Girder: the tasks that run in a Digital Slide Archive, and a client for them."""
