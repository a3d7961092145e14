"""Tones, found and removed before any model hears them: call progress, beeps, fax, and the keypad's."""
