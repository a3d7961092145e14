"""Dictation and second opinions, from a large model that hears whole utterances in another process."""
