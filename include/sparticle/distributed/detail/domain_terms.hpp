#pragma once

// The terms that the caller has added to a distributed calculator.

#include <functional>
#include <memory>
#include <vector>

#include <sparticle/evaluation/detail/domain_atoms.hpp>
#include <sparticle/forces/calculator.hpp>

namespace sparticle::detail {

/// A term among several atoms, which can give a domain its share.
template <class Term, class T, class Executor>
concept divisible_term =
    requires(const Term& term, domain_atoms<T, Executor>& atoms) { term.share(term.index(atoms), atoms); };

/// Stands in a calculator for whatever share of a term the domain has at present.
template <class Share>
struct present_share {
  std::shared_ptr<const Share> share;
  term_traits whole_traits;

  [[nodiscard]] term_traits traits() const { return whole_traits; }
  void evaluate(const auto& input, const auto& output) const { share->evaluate(input, output); }
};

template <real T, executor Executor>
class domain_terms {
  using calculator_type = calculator<T, Executor>;

 public:
  /// Adds a term that acts on each owned atom by itself.
  template <class Term>
  void add(const Term& term, domain_atoms<T, Executor>& /*atoms*/) {
    note(term);
    adders_.local.push_back([term](calculator_type& to) { to.add_term(term); });
  }

  /// The call is collective.
  template <divisible_term<T, Executor> Term>
  void add(const Term& term, domain_atoms<T, Executor>& atoms) {
    const auto index = std::make_shared<const decltype(term.index(atoms))>(term.index(atoms));
    note(term);
    using parts_type = decltype(term.share(*index, atoms));
    using share_type = decltype(parts_type::local);
    const auto parts = std::make_shared<parts_type>();
    const auto adder = [&](const share_type& part) {
      return [stand_in = present_share<share_type>{{parts, &part}, traits_of(term)}](calculator_type& to) {
        to.add_term(stand_in);
      };
    };
    adders_.local.push_back(adder(parts->local));
    adders_.nonlocal.push_back(adder(parts->nonlocal));
    sharers_.push_back([term, index, parts](domain_atoms<T, Executor>& present) {
      *parts = {};
      *parts = term.share(*index, present);
    });
  }

  /// Gives the terms to a new calculator of the local pairs, or of the nonlocal ones.
  void add_to(calculator_type& to, pair_scope scope) const {
    for (const auto& add : scope == pair_scope::local ? adders_.local : adders_.nonlocal) add(to);
  }

  /// Takes the domain's share of each term. No calculator may be at work, or have a graph
  /// of its present topology. The call is collective.
  void share(domain_atoms<T, Executor>& atoms) const {
    for (const auto& each : sharers_) each(atoms);
  }

  [[nodiscard]] bool empty() const noexcept { return adders_.local.empty(); }
  [[nodiscard]] bool has_nonlocal() const noexcept { return !adders_.nonlocal.empty(); }

  /// Whether the forces may push or turn the system as a whole.
  [[nodiscard]] bool may_push() const noexcept { return may_push_; }

 private:
  void note(const auto& term) { may_push_ = may_push_ || !traits_of(term).internal; }

  domain_parts<std::vector<std::function<void(calculator_type&)>>> adders_;
  std::vector<std::function<void(domain_atoms<T, Executor>&)>> sharers_;
  bool may_push_ = false;
};

}  // namespace sparticle::detail
