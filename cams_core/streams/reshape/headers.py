from cams_core.streams.headers import sounds_like_text as sounds_like_text
