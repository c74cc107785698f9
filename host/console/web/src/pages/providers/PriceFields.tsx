import type { ComponentChildren } from "preact";
import { LIMITS } from "../../api/limits";
import { useMessages } from "../../i18n";
import { Icon } from "../../ui/Icon";
import { binder, SelectField, TextField } from "../../ui/inputs";
import { priceDraft, ratesDraft, type PriceDraft, type RatesDraft } from "./prices";
import { useProviderText } from "./strings";

interface Edit<T> {
  value: T;
  onChange: (value: T) => void;
}

export function PriceFields(prices: Edit<PriceDraft[]>) {
  const m = useProviderText().prices;
  return (
    <>
      <small>{m.hint}</small>
      <Groups {...prices} title={m.price} add={m.add} blank={priceDraft({ currency: LIMITS.defaults.currency })}>
        {(price) => <OnePrice {...price} />}
      </Groups>
    </>
  );
}

function OnePrice(price: Edit<PriceDraft>) {
  const m = useProviderText().prices;
  const field = binder(price.value, price.onChange);
  return (
    <>
      <div class="fields figures">
        <TextField label={m.currency} required suggestions={["USD", "EUR", "CNY"]} {...field("currency")} />
        <SelectField label={m.basis} options={Object.entries(m.bases)} {...field("basis")} />
        <TextField label={m.models} placeholder={m.allModels} {...field("models")} />
      </div>
      <RateFields {...price} />
      <Bands {...field("bands")} />
      <Groups {...field("tiers")} title={m.tier} add={m.addTier} blank={ratesDraft({})}>
        {(tier) => {
          const own = binder(tier.value, tier.onChange);
          return (
            <>
              <TextField label={m.tierName} required {...own("when")} />
              <RateFields {...tier} />
              <Bands {...own("bands")} />
            </>
          );
        }}
      </Groups>
    </>
  );
}

function Bands(bands: Edit<RatesDraft[]>) {
  const m = useProviderText().prices;
  return (
    <Groups {...bands} title={m.band} add={m.addBand} blank={ratesDraft({})}>
      {(band) => (
        <>
          <TextField label={m.from} type="number" min={1} required {...binder(band.value, band.onChange)("when")} />
          <RateFields {...band} />
        </>
      )}
    </Groups>
  );
}

function RateFields<T extends RatesDraft>({ value, onChange }: Edit<T>) {
  const m = useProviderText().prices;
  return (
    <div class="fields figures">
      {(["input", "cached", "write", "output"] as const).map((rate) => (
        <TextField
          key={rate}
          label={m[rate]}
          type="number"
          min={0}
          step="any"
          placeholder={(rate !== "output" && value.input) || m.none}
          value={value[rate]}
          onChange={(text) => onChange({ ...value, [rate]: text })}
        />
      ))}
    </div>
  );
}

interface GroupsProps<T> extends Edit<T[]> {
  title: (place: number) => string;
  add: string;
  blank: T;
  children: (item: Edit<T>) => ComponentChildren;
}

function Groups<T>({ value, onChange, title, add, blank, children }: GroupsProps<T>) {
  const { remove } = useMessages().common;
  return (
    <>
      {value.map((item, index) => (
        <div key={index} class="inset stack tight" role="group" aria-label={title(index + 1)}>
          <div class="row">
            <span class="caption grow">{title(index + 1)}</span>
            <button
              type="button"
              class="quiet"
              aria-label={`${remove} ${title(index + 1)}`}
              onClick={() => onChange(value.toSpliced(index, 1))}
            >
              <Icon name="close" />
            </button>
          </div>
          {children({ value: item, onChange: (next) => onChange(value.with(index, next)) })}
        </div>
      ))}
      <button type="button" class="link add-group" onClick={() => onChange([...value, blank])}>
        <Icon name="plus" /> {add}
      </button>
    </>
  );
}
