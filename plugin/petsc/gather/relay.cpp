#include "petsc/gather/relay.hpp"

#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {

void GatheredRelay::Vectors::follow(Vec model) {
  VecType type = nullptr;
  call(VecGetType(model, &type));
  if (in_ && has_type<Vec>(in_, type)) return;
  call(VecDuplicate(model, in_.out()));
  call(VecDuplicate(model, out_.out()));
}

GatheredRelay::GatheredRelay(const GatheredLayout& layout, Vectors& vectors, Reads reads, Action action)
    : layout_(layout),
      vectors_(vectors),
      reads_in_(reads == Reads::in || reads == Reads::both),
      reads_out_(reads == Reads::out || reads == Reads::both),
      action_(std::move(action)),
      task_(layout.group(), [this] { run(); }) {}

void GatheredRelay::operator()(const Scalar* in, Scalar* out) {
  in_ = {.array = const_cast<Scalar*>(in)};
  out_ = {.array = out};
  task_();
}

void GatheredRelay::operator()(Vec in, Vec out) {
  in_ = {.vector = in};
  out_ = {.vector = out};
  task_();
}

void GatheredRelay::run() {
  if (!vectors_.in_) call(MatCreateVecs(vectors_.matrix_, vectors_.in_.out(), vectors_.out_.out()));
  // The action may come back here, as a PC does that multiplies with the matrix, so all state is taken meanwhile.
  Owned<Vec> in = std::move(vectors_.in_), out = std::move(vectors_.out_);
  const Argument operand = std::exchange(in_, {}), result = std::exchange(out_, {});
  const auto scatter = [&](const Argument& from, Vec to) {
    from.vector ? layout_.scatter(from.vector, to) : layout_.scatter(from.array, to);
  };
  if (reads_in_) scatter(operand, in);
  if (reads_out_) scatter(result, out);
  call(action_(in, out));
  result.vector ? layout_.gather(out, result.vector) : layout_.gather(out, result.array);
  vectors_.in_ = std::move(in);
  vectors_.out_ = std::move(out);
}

}  // namespace mxp::petsc
