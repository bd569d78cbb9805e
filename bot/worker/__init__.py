"""The running bot: questions are stored, then investigated, answered and logged."""
