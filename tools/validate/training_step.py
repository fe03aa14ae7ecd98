#!/usr/bin/env python3
"""One compiled training step of a small Llama with random weights, held against eager torch on the CPU.

    wavecast triton --arch gfx942 tools/validate/training_step.py

It needs the package `transformers`.
"""

import copy

import torch
from transformers import LlamaConfig, LlamaForCausalLM


def main() -> None:
    torch.manual_seed(0)
    sizes = {"vocab_size": 512, "hidden_size": 128, "intermediate_size": 256, "num_hidden_layers": 2}
    host = LlamaForCausalLM(LlamaConfig(**sizes, num_attention_heads=4, num_key_value_heads=2, use_cache=False))
    model, tokens = copy.deepcopy(host).cuda(), torch.randint(512, (2, 64))
    expected = host(input_ids=tokens, labels=tokens).loss
    expected.backward()
    loss = torch.compile(model)(input_ids=tokens.cuda(), labels=tokens.cuda()).loss
    loss.backward()
    torch.testing.assert_close(loss.cpu(), expected)
    for own, reference in zip(model.parameters(), host.parameters(), strict=True):
        torch.testing.assert_close(own.grad.cpu(), reference.grad, atol=1e-5, rtol=1e-3)
    torch.optim.AdamW(model.parameters()).step()
    print(f"The loss, {loss.item():.4f}, and the gradients match the CPU's")


if __name__ == "__main__":
    main()
