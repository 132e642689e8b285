"""Turns a small Llama-shaped model from Hugging Face into the GGUF file that llama.cpp reads, at 8 bits a weight."""

import gguf
import numpy
from transformers import AutoModelForCausalLM, AutoTokenizer

Q8 = gguf.GGMLQuantizationType.Q8_0
Keys = gguf.Keys


def convert(name, path):
    model = AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    writer = gguf.GGUFWriter(path, arch="llama")
    _describe_shape(writer, model.config)
    _describe_tokenizer(writer, AutoTokenizer.from_pretrained(name), path.parent)
    for tensor, weights in _tensors(model):
        if weights.ndim == 1:
            writer.add_tensor(tensor, weights)
        else:
            writer.add_tensor(tensor, gguf.quantize(weights, Q8), raw_dtype=Q8)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _describe_shape(writer, config):
    sizes = {
        Keys.LLM.BLOCK_COUNT: config.num_hidden_layers,
        Keys.LLM.CONTEXT_LENGTH: config.max_position_embeddings,
        Keys.LLM.EMBEDDING_LENGTH: config.hidden_size,
        Keys.LLM.FEED_FORWARD_LENGTH: config.intermediate_size,
        Keys.Attention.HEAD_COUNT: config.num_attention_heads,
        Keys.Attention.HEAD_COUNT_KV: config.num_key_value_heads,
    }
    for key, size in sizes.items():
        writer.add_uint32(key.format(arch="llama"), size)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])


def _describe_tokenizer(writer, tokenizer, folder):
    ids = range(len(tokenizer))
    control = tokenizer.added_tokens_decoder
    writer.add_tokenizer_model("gpt2")  # llama.cpp's name for byte-level BPE.
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(ids)))
    writer.add_token_types([gguf.TokenType.CONTROL if id in control else gguf.TokenType.NORMAL for id in ids])
    writer.add_add_bos_token(False)
    # From the saved tokenizer, the library reads the merges, the special tokens and the chat template.
    tokenizer.save_pretrained(folder)
    vocabulary = gguf.SpecialVocab(folder, load_merges=True)
    vocabulary.special_token_ids = {"bos": tokenizer.bos_token_id, "eos": tokenizer.eos_token_id}
    vocabulary.add_to_gguf(writer, quiet=True)


def _tensors(model):
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, model.config.num_hidden_layers)
    for source, parameter in model.named_parameters():
        module, weights = source.removesuffix(".weight"), parameter.detach().numpy()
        if module.endswith(("q_proj", "k_proj")):
            weights = weights[_paired_rows(len(weights), model.config.head_dim)]
        yield f"{names[module]}.weight", weights


def _paired_rows(rows, head_size):
    """Rotary embeddings turn a head's rows in pairs: half a head apart in transformers, neighbours in llama.cpp."""
    head, place = numpy.divmod(numpy.arange(rows), head_size)
    return head * head_size + place // 2 + place % 2 * (head_size // 2)
