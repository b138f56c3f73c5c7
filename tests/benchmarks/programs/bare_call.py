"""The floor for `oxide run`: import litellm and make one call."""

import os
import sys

# As in oxide, so that neither waits for a download.
os.environ |= {"LITELLM_OFFLINE_MODE": "true", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}

import litellm

litellm.completion(sys.argv[1], [{"role": "user", "content": "Hello"}])
