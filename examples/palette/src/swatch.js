// The page's content security policy refuses style attributes and <style>, but not the `style` property.

const PAGE = "/plugins/palette/brand";

export default function render(element, { data: { colour }, send, prefill, navigate, canNavigate }) {
  const add = (tag, properties) => element.appendChild(Object.assign(document.createElement(tag), properties));
  const button = (textContent, onclick) => {
    const added = add("button", { type: "button", className: "button", textContent, onclick });
    Object.assign(added.dataset, { variant: "secondary", size: "small" });
  };
  Object.assign(element.style, { display: "flex", flexWrap: "wrap", alignItems: "center", gap: "0.5rem" });

  const chip = add("span", { role: "img", ariaLabel: `Colour ${colour}` });
  Object.assign(chip.style, { width: "2rem", height: "2rem", borderRadius: "var(--radius)", background: colour });
  add("code", { textContent: colour });
  const inverse = (0xffffff - parseInt(colour.slice(1), 16)).toString(16).padStart(6, "0");
  button("Invert", () => send(`/swatch #${inverse}`));
  button("Edit", () => prefill(`/swatch ${colour}`));
  if (canNavigate(PAGE) && location.pathname !== PAGE) button("Palette", () => navigate(PAGE));
}
