"""Operations on pictures and maps of pixels. Nothing here knows of prompts."""
