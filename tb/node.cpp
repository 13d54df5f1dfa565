// The `rtl` engine's entry point: a message goes through the C driver to one compiled core.
#include <cstring>
#include <vector>

#include "fedroute.h"
#include "message.h"
#include "node_core.h"

namespace {

constexpr uint64_t PATIENCE_CYCLES = 1 << 22;

struct Node {
    Core core;
    fedroute_chip driver;
    std::vector<uint8_t> buffer, answers;
    uint64_t cycles = 0;

    void tick() {
        if (core.answering) answers.push_back(core.answer);
        core.clk = 1;
        core.eval();
        core.clk = 0;
        core.eval();
        cycles++;
    }

    bool send(const uint8_t* bytes, size_t count) {
        const uint64_t deadline = cycles + PATIENCE_CYCLES;
        core.valid = 1;
        for (size_t sent = 0; sent < count && cycles < deadline; tick()) {
            core.request = bytes[sent];
            if (core.first != (sent == 0)) core.first = sent == 0, core.eval();  // `ready` follows it
            sent += core.ready;
        }
        core.valid = 0;
        return cycles < deadline;
    }

    // The clock runs only until the answer is out, so a learning step overlaps the next request.
    bool receive(uint8_t* bytes, size_t count) {
        const uint64_t deadline = cycles + PATIENCE_CYCLES;
        while (answers.size() < count && (core.busy || core.answering) && cycles < deadline) tick();
        const size_t heard = std::min(count, answers.size());
        std::memcpy(bytes, answers.data(), heard);
        answers.erase(answers.begin(), answers.begin() + heard);
        return heard;
    }
};

bool transfer(void* user, const uint8_t* tx, uint8_t* rx, size_t count) {
    std::memset(rx, 0, count);
    return tx ? static_cast<Node*>(user)->send(tx, count) : static_cast<Node*>(user)->receive(rx, count);
}

int carry_out(fedroute_chip* chip, Message& m) {
    switch (m.op) {
        case DECIDE: {
            fedroute_decision made{m.best, m.chosen, m.value};
            int status = fedroute_decide(chip, m.count, m.values, *m.features, sizeof *m.features, m.act, &made);
            m.best = made.best, m.chosen = made.chosen, m.value = made.value;
            return status;
        }
        case CONFIGURE: return fedroute_configure(chip, m.rate, m.explore, m.replay, m.seed);
        case LEARN: return fedroute_learn(chip, m.target);
        case REHEARSE: return fedroute_rehearse(chip);
        case READ: return fedroute_read(chip, false, m.codes, &m.samples, nullptr);
        case CLEAR: return fedroute_clear(chip);
        case CONTRIBUTE: return fedroute_contribute(chip);
        case ACCUMULATE: return fedroute_accumulate(chip, m.shift, m.relative, m.samples, m.codes);
        case READ_SUMS: return fedroute_read_sums(chip, &m.total, m.sums);
        case MERGE: return fedroute_merge(chip, m.total, m.sums);
        case EMIT: return fedroute_emit(chip, m.shift, m.relative, m.bits, &m.total, m.codes);
        case APPLY: return fedroute_apply(chip, m.shift, m.relative, m.codes);
        case AVERAGE: return fedroute_average(chip);
        default: return FEDROUTE_BAD_ARGUMENT;
    }
}

}  // namespace

extern "C" {

Node* create() {
    auto* node = new Node;
    node->core.eval();
    return node;
}

void destroy(Node* node) { delete node; }

uint64_t cycles(Node* node) { return node->cycles; }

int load(Node* node, int32_t layers, const fedroute_layer* shape, const int16_t* masters, int32_t parameters) {
    node->buffer.resize(FEDROUTE_BUFFER_BYTES(parameters));
    fedroute_init(&node->driver, transfer, node, node->buffer.data(), node->buffer.size());
    return fedroute_load(&node->driver, layers, shape, masters);
}

int64_t serve(Node* node, Message* message) {
    const int status = carry_out(&node->driver, *message);
    return 0 <= status && status < FAILED ? status : FAILED;
}
}
