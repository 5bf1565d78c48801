# The recogniser that the default is compared with.
first_pass:
  model: facebook/wav2vec2-base-960h
second_pass:
  model: openai/whisper-base
