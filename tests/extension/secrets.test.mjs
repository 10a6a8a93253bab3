import assert from "node:assert/strict";
import { test } from "node:test";
import { load } from "./harness.mjs";

const getComputedStyle = ({ textSecurity = "none" }) => ({ getPropertyValue: () => textSecurity });
const secrets = load(["injected/secrets.js"], { getComputedStyle })("catagentSecrets");

const isSecret = (properties) =>
  secrets.isSecret({
    localName: "input",
    type: "text",
    matches: () => true,
    getAttribute: (name) => properties[name] ?? null,
    ...properties,
  });

test("a field is secret because of its type, autocomplete, style or label", () => {
  const fields = [
    { type: "password" },
    { autocomplete: "billing CC-Number" },
    { localName: "select", autocomplete: "cc-exp-month" },
    { textSecurity: "disc" },
    { labels: [{ textContent: "Security\n  code" }] },
    { placeholder: "请输入验证码" },
  ];
  assert.deepEqual(
    fields.filter((field) => !isSecret(field)),
    [],
  );
});

test("names are matched as words, in any naming style", () => {
  const secret = ["cardNumber", "card_number", "user-password", "CVV", "cvc2", "otp", "twoFactor", "PIN"];
  const ordinary = ["passenger", "shipping", "pin_code", "postal code", "hotpot", "credit card holder"];
  assert.deepEqual(
    [...secret, ...ordinary].filter((name) => isSecret({ name })),
    secret,
  );
});

test("a card number is recognised in any field, but other long numbers are not", () => {
  const cards = ["4111 1111 1111 1111", "3782-822463-10005"];
  const others = ["4111 1111 1111 1112", "0000000000000000", "411111111111"];
  assert.deepEqual(
    [...cards, ...others].filter((value) => isSecret({ value })),
    cards,
  );
});
