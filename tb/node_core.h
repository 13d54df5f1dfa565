// node.v as `Core`, from either compiler: a member for each port, and eval().
#pragma once

#ifdef CXXRTL
#include "top.h"

struct Core {
    cxxrtl_design::p_node top;
    uint8_t clk = 0, valid = 0, first = 0, request = 0, ready, answering, answer, busy;

    void eval() {
        top.p_clk.set(clk), top.p_valid.set(valid), top.p_first.set(first), top.p_request.set(request);
        top.step();
        ready = top.p_ready.get<uint8_t>(), busy = top.p_busy.get<uint8_t>();
        answering = top.p_answering.get<uint8_t>(), answer = top.p_answer.get<uint8_t>();
    }
};
#else
#include "Vtop.h"
#include "verilated.h"

double sc_time_stamp() { return 0; }

struct Core : Vtop {
    Core() : Vtop(shared_context(), "") {}

    static VerilatedContext* shared_context() {
        static auto* shared = [] {
            auto* made = new VerilatedContext;
            made->threads(1);
            return made;
        }();
        return shared;
    }
};
#endif
