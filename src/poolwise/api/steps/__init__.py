"""The steps that several commands share: options turned into a reading or a method, and estimates into columns."""
