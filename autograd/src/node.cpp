#include "eagerly/autograd/node.h"

namespace eagerly::autograd {

void Node::visit_references(ReferenceVisitor& visitor) const {
  for (const Edge& edge : edges) {
    visitor.shared(edge.node.get());
    visitor.tensor(edge.leaf);
  }
  visitor.shared(attachments.get());
}

void Node::drop_references() {
  for (Edge& edge : edges) edge = Edge();
  attachments = {};
  release_saved();
}

}  // namespace eagerly::autograd
