"""The files that present exercises: printable sheets, worked keys and a Moodle question bank."""
