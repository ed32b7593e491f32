#include "subscripts.h"

#include <algorithm>
#include <array>
#include <optional>

namespace eagerly::ops {
namespace {

struct Term {
  Shape letters;
  std::optional<size_t> ellipsis;  // how many letters precede it

  Shape labels(int64_t ellipsis_rank) const {
    if (!ellipsis) return letters;
    Shape all(IntList(letters).first(*ellipsis));
    for (int64_t back = ellipsis_rank - 1; back >= 0; --back) all.push_back(kLetterCount + back);
    all.append(IntList(letters).subspan(*ellipsis));
    return all;
  }
};

Term parse_term(std::string_view text) {
  Term term;
  for (size_t at = 0; at < text.size(); ++at) {
    const char symbol = text[at];
    if (symbol >= 'a' && symbol <= 'z') {
      term.letters.push_back(symbol - 'a' + kLetterCount / 2);
    } else if (symbol >= 'A' && symbol <= 'Z') {
      term.letters.push_back(symbol - 'A');
    } else if (symbol != ' ') {
      require(text.substr(at).starts_with("...") && !term.ellipsis,
              "einsum: invalid subscripts '{}'; they must be letters in [a-zA-Z] and at most one ellipsis", text);
      term.ellipsis = term.letters.size();
      at += 2;
    }
  }
  return term;
}

using LetterCounts = std::array<int32_t, kLetterCount>;

// The ellipsis, and then the letters that occur once, in alphabetical order.
Term implicit_output(const LetterCounts& counts) {
  Term output{{}, 0};
  for (int64_t letter = 0; letter < kLetterCount; ++letter) {
    if (counts[letter] == 1) output.letters.push_back(letter);
  }
  return output;
}

Term explicit_output(std::string_view text, LetterCounts counts) {
  Term output = parse_term(text);
  for (const int64_t letter : output.letters) {
    if (std::exchange(counts[letter], 0) == 0) {
      fail(ErrorKind::kRuntime, "einsum: the output's subscript {} is repeated, or belongs to no operand",
           describe_label(letter));
    }
  }
  return output;
}

}  // namespace

Subscripts parse_subscripts(std::string_view equation, TensorList operands) {
  const size_t arrow = equation.find("->");
  std::string_view terms = equation.substr(0, arrow);
  const int64_t term_count = std::ranges::count(terms, ',') + 1;
  require(term_count == std::ssize(operands), "einsum: the equation '{}' has {} operands, but {} were given", equation,
          term_count, operands.size());
  Subscripts subscripts;
  LetterCounts counts{};
  int64_t ellipsis_rank = 0;
  for (const Tensor& operand : operands) {
    const std::string_view text = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(text.size() + 1, terms.size()));
    const Term term = parse_term(text);
    const int64_t unnamed = operand.rank() - std::ssize(term.letters);
    require(unnamed == 0 || (unnamed > 0 && term.ellipsis),
            "einsum: the subscripts '{}' do not match the number of dimensions of an operand of shape {}", text,
            operand.shape());
    for (const int64_t letter : term.letters) ++counts[letter];
    ellipsis_rank = std::max(ellipsis_rank, unnamed);
    subscripts.operands.push_back(term.labels(unnamed));
  }
  const Term output =
      arrow == std::string_view::npos ? implicit_output(counts) : explicit_output(equation.substr(arrow + 2), counts);
  subscripts.output = output.labels(ellipsis_rank);
  return subscripts;
}

std::string describe_label(int64_t label) {
  if (label >= kLetterCount) return "...";
  return {static_cast<char>(label < kLetterCount / 2 ? 'A' + label : 'a' + label - kLetterCount / 2)};
}

}  // namespace eagerly::ops
