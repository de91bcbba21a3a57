"""Operations on pictures and masks. Nothing here knows of files, prompts or models."""
